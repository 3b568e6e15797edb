#include "bridge/config/from_toml.hpp"
#include <algorithm>

#include <cmath>
#include <iterator>
#include <map>
#include <sstream>

#include <fmt/format.h>
#include <toml++/toml.h>

#include "base/cache_settings.hpp"
#include "bridge/config/config_text.hpp"
#include "bridge/config/durations.hpp"
#include "bridge/config/fields.hpp"
#include "bridge/config/spelling.hpp"
#include "bridge/validation.hpp"

namespace kw::detail {
namespace {

/// Stores a TOML value in one field, whatever its kind. Ranges are left to validate() where the field can
/// hold the value.
class FieldReader {
 public:
  FieldReader(std::string path, const toml::node& node) : path_(std::move(path)), node_(node) {}

  void operator()(bool* flag) const { *flag = required(node_.value_exact<bool>(), "true or false"); }
  void operator()(const ShareOption& share) const { *share.value = required(number(), "a number"); }

  void operator()(const CountOption& count) const {
    const long double value = required(whole_number(), "a whole number");
    check_range(path_, count, value);
    *count.value = static_cast<std::int64_t>(value);
  }

  void operator()(const DurationOption& duration) const {
    const double seconds = required(node_.is_string() ? parse_seconds(text()) : number(),
                                    R"(a number of seconds, or a string such as "500ms")");
    check_range(path_, duration, seconds);
    const auto value = std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds));
    std::visit([&](auto* place) { *place = value; }, duration.value);
  }

  void operator()(const ByteSizeOption& size) const {
    const long double bytes =
        required(node_.is_string() ? std::optional<long double>(cache::parse_size(text())) : whole_number(),
                 R"(a number of bytes, or a string such as "8G")");
    check_range(path_, CountOption{nullptr, size.least, INT64_MAX}, bytes);
    *size.value = static_cast<std::uint64_t>(bytes);
  }

  void operator()(MinComputeCapability* version) const {
    const char* wanted =
        R"(a version from 0.0 to 99.9, such as 7.5, "7.5", [7, 5] or {major = 7, minor = 5})";
    const toml::node_view view(node_);
    std::optional<MinComputeCapability> read;
    try {
      if (node_.is_number()) {
        read = *number();
      } else if (node_.is_string()) {
        read = version_in(text());
      } else if (node_.is_array() && node_.as_array()->size() == 2) {
        read = version_from(view[0], view[1]);
      } else if (node_.is_table() && node_.as_table()->size() == (view["minor"] ? 2U : 1U)) {
        read = version_from(view["major"], view["minor"]);
      }
    } catch (const Error&) {
      refuse(wanted);
    }
    *version = required(read, wanted);
  }

  void operator()(ResetType* type) const {
    for (const ResetType each : {ResetType::soft, ResetType::context, ResetType::hard, ResetType::full}) {
      if (text() != to_string(each)) continue;
      *type = each;
      return;
    }
    refuse(R"("soft", "context", "hard" or "full")");
  }

  void operator()(std::optional<std::string>* name) const {
    *name = required(node_.value_exact<std::string>(), R"(a string such as "cuda")");
  }

  void operator()(std::vector<std::string>* names) const {
    const toml::array* list = node_.as_array();
    if (list == nullptr || !std::all_of(list->begin(), list->end(), std::mem_fn(&toml::node::is_string))) {
      refuse(R"(a list of strings such as ["cuda", "cpu"])");
    }
    names->clear();
    for (const toml::node& name : *list) names->push_back(name.as_string()->get());
  }

  [[nodiscard]] const toml::table& table() const {
    if (!node_.is_table()) refuse("a table");
    return *node_.as_table();
  }

  [[nodiscard]] ResetOptions preset() const {
    if (!node_.is_string()) refuse(R"(a string such as "error_recovery")");
    try {
      return ResetOptions::preset(text());
    } catch (const Error& error) {
      throw OptionError(path_, fmt::format("is wrong: {}", error.what()));
    }
  }

  [[nodiscard]] int version_part(std::int64_t most) const {
    std::int64_t part = 0;
    (*this)(CountOption{&part, 0, most});
    return static_cast<int>(part);
  }

 private:
  using View = toml::node_view<const toml::node>;

  static std::optional<MinComputeCapability> version_in(std::string_view text) {
    // 7.10 is no way to write 7.1.
    if (text.find_first_not_of(".0123456789") != text.npos) return std::nullopt;
    if (const std::size_t point = text.find('.'); point != text.npos && point + 2 != text.size()) return {};
    return parse_seconds(text);
  }

  static std::optional<MinComputeCapability> version_from(View major, View minor) {
    if (!major.is_integer() || (minor && !minor.is_integer())) return std::nullopt;
    const auto narrow = [](View part) { return std::clamp<std::int64_t>(part.value_or(0L), -1, 100); };
    return MinComputeCapability(static_cast<int>(narrow(major)), static_cast<int>(narrow(minor)));
  }

  [[nodiscard]] std::string_view text() const { return node_.value_or(std::string_view()); }

  [[nodiscard]] std::optional<double> number() const {
    if (const auto* integer = node_.as_integer()) return static_cast<double>(integer->get());
    return node_.value_exact<double>();
  }

  [[nodiscard]] std::optional<long double> whole_number() const {
    if (const auto* integer = node_.as_integer()) return integer->get();
    const std::optional<double> value = number();
    if (value && *value == std::trunc(*value)) return *value;
    return std::nullopt;
  }

  template <class T>
  T required(const std::optional<T>& value, const char* wanted) const {
    if (!value) refuse(wanted);
    return *value;
  }

  [[noreturn]] void refuse(const char* wanted) const {
    std::ostringstream found;
    if (node_.is_value()) {
      found << toml::toml_formatter(node_, toml::format_flags::allow_unicode_strings);
    } else {
      found << (node_.is_table() ? "a table with other keys" : "a list of other values");
    }
    throw OptionError(path_, fmt::format("must be {}, but is {:.80}", wanted, found.view()));
  }

  std::string path_;
  const toml::node& node_;
};

constexpr std::string_view providers_prefix = "provider_options.";
constexpr std::string_view metal_prefix = "provider_options.metal.";
constexpr std::string_view version_path = "selection.min_compute_capability";

class FileReader {
 public:
  explicit FileReader(BridgeOptions start = {}) : options_(std::move(start)) {}

  BridgeOptions read(const toml::table& root) {
    // The other keys change what the preset gives, wherever they stand.
    if (const toml::node* preset = root.at_path("reset.preset").node()) {
      options_.reset = at("reset.preset", *preset).preset();
    }
    read_table(root, "", fields_of(options_));
    validate(options_);
    return options_;
  }

  [[nodiscard]] unsigned line_of(const std::string& path) const {
    return seen_.at(path)->source().begin.line;
  }

 private:
  FieldReader at(const std::string& path, const toml::node& node) {
    const toml::node* before = std::exchange(seen_[path], &node);
    if (before != nullptr && before->is_boolean() && before->value<bool>() != node.value<bool>()) {
      throw OptionError(path, fmt::format("is set to another value in line {}", before->source().begin.line));
    }
    return {path, node};
  }

  void read_table(const toml::table& table, const std::string& prefix, std::span<const OptionField> fields) {
    for (const auto& [key, node] : table) {
      std::string path = prefix + std::string(key.str());
      if (path == "enable_metrics") path = "telemetry.enable_metrics";
      const FieldReader reader = at(path, node);
      const auto field = std::ranges::find(fields, path, &OptionField::path);
      if (field != fields.end()) {
        std::visit(reader, field->place);
      } else if (path == "telemetry" || path == "selection" || path == "reset") {
        read_table(reader.table(), path + ".", fields);
      } else if (path == "providers" || path == "provider_options") {
        read_providers(reader.table());
      } else if (path.starts_with(version_path) &&
                 (key == "min_compute_capability_major" || key == "min_compute_capability_minor")) {
        read_version_parts(table, path);
      } else if (path != "reset.preset") {
        refuse_key(prefix, key.str());
      }
    }
  }

  std::vector<OptionField> metal_fields() { return fields_of(options_.metal, std::string(metal_prefix)); }

  void read_providers(const toml::table& providers) {
    for (const auto& [key, node] : providers) {
      const std::string name(key.str());
      const std::string path = std::string(providers_prefix) + name;
      const FieldReader reader = at(path, node);
      if (name == "isolate") refuse_key(std::string(providers_prefix), name);
      std::vector<OptionField> fields = fields_of(options_.provider_options[name], name);
      if (path + "." == metal_prefix) std::ranges::copy(metal_fields(), std::back_inserter(fields));
      read_table(reader.table(), path + ".", fields);
    }
  }

  void read_version_parts(const toml::table& selection, const std::string& path) {
    if (selection.contains("min_compute_capability")) {
      throw OptionError(path, "and min_compute_capability say the same thing; keep one");
    }
    if (!selection.contains("min_compute_capability_major")) {
      throw OptionError(path, "needs min_compute_capability_major beside it");
    }
    const auto part = [&](const std::string& suffix, int most) {
      const toml::node* node = selection.get("min_compute_capability" + suffix);
      return node != nullptr ? at(std::string(version_path) + suffix, *node).version_part(most) : 0;
    };
    options_.selection.min_compute_capability = {part("_major", 99), part("_minor", 9)};
  }

  [[noreturn]] void refuse_key(const std::string& prefix, std::string_view key) {
    const bool is_provider = prefix.starts_with(providers_prefix) && prefix != providers_prefix;
    std::vector<std::string> paths{"telemetry", "selection", "reset", "providers", "reset.preset"};
    for (const OptionField& field : fields_of(options_)) paths.push_back(field.path);
    paths.push_back((is_provider ? prefix : "providers.NAME.") + "isolate");
    for (const OptionField& field : metal_fields()) paths.push_back(field.path);
    // Two tables have this key, and under a provider it more likely means Metal's.
    std::erase(paths, std::string(is_provider ? "telemetry." : metal_prefix) + "enable_metrics");
    if (prefix.empty() && key == "timeout") std::erase(paths, "reset.timeout");
    // Of two names that are equally near, the one in this table wins.
    const auto table_of = [](const std::string& path) { return path.substr(0, path.rfind('.') + 1); };
    std::ranges::partition(paths, [&](const std::string& path) { return table_of(path) == prefix; });
    std::vector<std::string> keys(paths.size());
    std::ranges::transform(paths, keys.begin(), [](auto& path) { return path.substr(path.rfind('.') + 1); });

    const std::size_t nearest = nearest_name(key, keys);
    const std::string table = table_of(paths[nearest]);
    const std::string heading = table == metal_prefix ? "providers.metal" : table.substr(0, table.size() - 1);
    const std::string place =
        table.empty() ? "at the top, before any table" : fmt::format("in [{}]", heading);
    std::string advice =
        fmt::format("did you mean '{}'{}?", keys[nearest], table == prefix ? "" : " " + place);
    if (prefix.empty() && key == "bridge") advice = "the bridge's keys stand at the top, before any table";
    if (keys[nearest] == key) advice = fmt::format("'{}' belongs {}", key, place);
    if (prefix.empty() && key == "metal") advice = "Metal's keys stand in [providers.metal]";
    if (is_provider && prefix != metal_prefix && table != prefix && keys[nearest] != key)
      advice = "this provider's table takes only 'isolate'";
    throw OptionError(prefix + std::string(key), "is an unknown key; " + advice);
  }

  BridgeOptions options_;
  std::map<std::string, const toml::node*> seen_;
};

}  // namespace

BridgeOptions changed_by_toml(BridgeOptions options, std::string_view text) {
  return FileReader(std::move(options)).read(toml::parse(text));
}

}  // namespace kw::detail

kw::BridgeOptions kw::BridgeOptions::from_toml(const std::filesystem::path& file) {
  toml::table root;
  try {
    root = toml::parse(detail::read_config_text(file));
  } catch (const toml::parse_error& error) {
    const toml::source_position& place = error.source().begin;
    throw Error(fmt::format("{}:{}:{}: this is not valid TOML: {}", file.string(), place.line, place.column,
                            error.description()));
  }
  detail::FileReader reader;
  try {
    return reader.read(root);
  } catch (const detail::OptionError& error) {
    std::string message = error.what();
    const std::size_t at = message.find(detail::providers_prefix);
    if (at != std::string::npos && root.contains("providers")) {
      message.replace(at, detail::providers_prefix.size(), "providers.");
    }
    throw Error(fmt::format("{}:{}: {}", file.string(), reader.line_of(error.path()), message));
  }
}
