#include <random>
#include <string>

#include <gtest/gtest.h>
#include <kernway/base/error.hpp>

#include "base/process.hpp"
#include "image/image.hpp"
#include "ir/report.hpp"
#include "ir/requirements.hpp"
#include "ir/text.hpp"

namespace {

std::string ir_after(const std::string& pass) {
  const kw::ProcessResult result =
      kw::run_process({COMPILER, "compile", KERNELS, "--emit", "ir", "--dump-after", pass, "--", "-w"});
  EXPECT_TRUE(result.succeeded()) << result.errors;
  return result.errors;
}

/// Empty if the text is accepted.
std::string objection(const std::string& text) {
  try {
    kw::ir::parse(text);
    return "";
  } catch (const kw::Error& error) {
    return error.what();
  }
}

std::string objection_to_body(const std::string& body) {
  return objection("kernway-ir 1\nkernel \"k\" precise {\n%0:bool = const 1\n" + body + "\n}\n");
}

TEST(Text, RoundTripsAtEveryStage) {
  for (const char* pass : {"frontend", "promote", "effects"}) {
    const std::string text = ir_after(pass);
    EXPECT_NE(text.find("kernel \"everything\""), std::string::npos) << pass;
    EXPECT_EQ(kw::ir::print(kw::ir::parse(text)), text) << pass;
  }
}

TEST(Text, KeepsParametersAndTheirEffects) {
  const kw::ir::Module module = kw::ir::parse(ir_after("effects"));
  const std::vector<kw::ir::Parameter>& parameters = module.functions.at(0).parameters;
  ASSERT_EQ(parameters.size(), 4U);
  EXPECT_EQ(parameters[0].layout.fields.at(0).layout.enumerators.at(0).bits, ~std::uint64_t{0});
  EXPECT_EQ(parameters[1].layout.fields.at(1).offset, 1U);
  EXPECT_EQ(parameters[1].fixed_length, 4U);
  EXPECT_TRUE(parameters[1].reads && !parameters[1].writes);
  EXPECT_TRUE(parameters[2].writes && !parameters[2].reads);
}

TEST(Requirements, AnAtomicOfGroupScopeObservesGroups) {
  const kw::ir::Function kernel = kw::ir::parse(ir_after("effects")).functions.at(1);
  ASSERT_EQ(kernel.name, "tally_in_group");
  EXPECT_TRUE(kw::ir::requirements_of(kernel).observes_groups);
}

TEST(Text, RefusesANewerVersion) {
  EXPECT_NE(objection("kernway-ir 2\n").find("version 2"), std::string::npos);
}

TEST(Text, WhenDamagedIsRefusedOrStillValid) {
  const std::string text = ir_after("effects");
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    std::string damaged = text;
    damaged[random() % text.size()] = text[random() % text.size()];
    if (!objection(damaged).empty()) {
      ++refused;
    } else {
      EXPECT_EQ(objection(kw::ir::print(kw::ir::parse(damaged))), "");
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(Verifier, NamesWhatIsWrong) {
  EXPECT_EQ(objection_to_body("exit ^0"), "");
  const std::pair<const char*, const char*> cases[] = {
      {"barrier", "must end with a jump"},
      {"exit ^0\nexit ^0", "a jump must end its region"},
      {"%1:i32 = add %0 %0\nexit ^0", "add: wrong operands"},
      {"%1:bool = and %0 %1\nexit ^0", "not in scope"},
      {"block ^1 {\n%1:bool = const 0\nexit ^1\n}\ncheck \"\" %1\nexit ^0", "not in scope"},
      {"block ^1 {\nexit ^1\n}\nexit ^1", "not inside its target"},
      {"block ^1 {\nrepeat ^1\n}\nexit ^0", "repeat: wrong operands"},
      {"%1:i32 = block ^1 {\nexit ^1 %0\n}\nexit ^0", "exit: wrong operands"},
      {"if ^1 %0 {\nexit ^1\n}\nexit ^0", "wrong number of regions"},
      {"%1:i64 = length $0\nexit ^0", "unknown object"},
      {"call \"missing\"\nexit ^0", "unknown function"},
  };
  for (const auto& [body, problem] : cases) {
    EXPECT_NE(objection_to_body(body).find(problem), std::string::npos) << body << '\n'
                                                                        << objection_to_body(body);
  }
}

TEST(Print, RefusesAFormatThatCouldReachMemory) {
  const std::uint64_t words[] = {1};
  for (const char* format : {"%n", "%s", "%d %d", "%"}) {
    EXPECT_THROW(kw::ir::format_print({.text = format}, words), kw::Error) << format;
  }
}

TEST(Image, RoundTripsAndShowsAnyCut) {
  const std::string library("a\0b\nend 0\n", 10);
  const std::string bytes = kw::image::encode({"text", {{"avx2", library}}});
  const kw::image::Image image = kw::image::decode(bytes);
  EXPECT_EQ(image.ir, "text");
  ASSERT_EQ(image.native.size(), 1U);
  EXPECT_EQ(image.native[0].library, library);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(kw::image::decode(bytes.substr(0, size)), kw::Error) << size;
  }
}

}  // namespace
