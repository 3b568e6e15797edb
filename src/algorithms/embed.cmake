# Writes to `output` the source of kernel_sources(), which holds `files` by their paths from `root`.
set(table "")
foreach(file IN LISTS files)
  file(READ "${file}" text)
  file(RELATIVE_PATH path "${root}" "${file}")
  string(APPEND table "{\"${path}\", R\"kernway(${text})kernway\"},\n")
endforeach()
file(WRITE "${output}" "#include \"algorithms/engine/kernel_sources.hpp\"

std::span<const kw::detail::KernelSource> kw::detail::kernel_sources() {
static constexpr KernelSource sources[] = {
${table}};
return sources;
}
")
