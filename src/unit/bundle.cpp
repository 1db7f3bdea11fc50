#include "unit/bundle.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <zlib.h>

#include <algorithm>
#include <cctype>

#include "fmi/package.hpp"
#include "unit/description.hpp"

namespace saltus::unit {
namespace {

namespace fs = std::filesystem;

// It lies beside the program or the Python module, or among the installed libraries.
fs::path find_runtime() {
  Dl_info own{};
  link_map* map = nullptr;
  dladdr1(reinterpret_cast<void*>(&find_runtime), &own, reinterpret_cast<void**>(&map),
          RTLD_DL_LINKMAP);
  const fs::path folder =
      fs::canonical(*map->l_name != '\0' ? map->l_name : "/proc/self/exe").parent_path();
  for (const char* place : {".", "../" SALTUS_LIBDIR "/saltus", "../.."}) {
    fs::path file = folder / place / "saltus-fmu.so";
    if (std::error_code error; fs::exists(file, error)) return file;
  }
  throw InputError({folder.string()},
                   "saltus-fmu.so, which an FMU is made from, is not here; install Saltus again");
}

// Every Linux has these, and a second copy in one process does harm.
bool is_everywhere(std::string_view name) {
  constexpr std::array starts{"ld-linux",   "libc.",      "libm.",    "libmvec.", "libdl.",
                              "libpthread", "libstdc++.", "libgcc_s", "librt."};
  return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
}

const link_map& map_of(const char* library) {
  void* const handle = dlopen(library, RTLD_LAZY);
  link_map* map = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0)
    throw InputError({library},
                     fmt::format("this cannot be loaded ({}); install Saltus again", dlerror()));
  return *map;
}

// The loader has found each library that one needs, so it is asked where.
void add_needed(const link_map& library, const std::string& folder,
                std::map<std::string, std::string>& files) {
  const char* names = nullptr;
  for (const auto* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ELF keeps addresses as integers
    if (entry->d_tag == DT_STRTAB) names = reinterpret_cast<const char*>(entry->d_un.d_ptr);
  }
  for (const auto* entry = library.l_ld; entry->d_tag != DT_NULL && names != nullptr; ++entry) {
    if (entry->d_tag != DT_NEEDED) continue;
    const char* const name = names + entry->d_un.d_val;
    if (is_everywhere(name) || files.contains(folder + name)) continue;
    const link_map& needed = map_of(name);
    files[folder + name] = read_bytes(needed.l_name);
    add_needed(needed, folder, files);
  }
}

std::string identifier_of(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  name.resize(std::min<std::size_t>(name.size(), 100));
  return name.empty() || std::isdigit(name[0]) != 0 ? "_" + name : name;
}

}  // namespace

Bundle make_bundle(const Recipe& recipe) {
  const Catalogue catalogue(recipe);
  std::map<std::string, std::string> files;
  uLong checksum = 0;
  for (auto& [name, bytes] : to_resources(recipe)) {
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    files["resources/" + name] = std::move(bytes);
  }
  const std::string identifier = identifier_of(catalogue.model->signature().name);
  const std::string token = fmt::format("saltus-{:08x}", checksum);
  files["modelDescription.xml"] = describe(catalogue, identifier, token);
  files["resources/token.txt"] = token;

  const fs::path runtime = find_runtime();
  const std::string folder = fmt::format("binaries/{}/", fmi::platform());
  files[folder + identifier + ".so"] = read_bytes(runtime);
  add_needed(map_of(runtime.c_str()), folder, files);

  const auto count = [&](Entry::Role role) -> std::size_t {
    return std::ranges::count(catalogue.entries, role, &Entry::role);
  };
  using enum Entry::Role;
  return {fmi::pack(files), count(parameter), count(input), count(output), count(rate)};
}

}  // namespace saltus::unit
