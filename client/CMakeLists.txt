pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(idn2 REQUIRED IMPORTED_TARGET libidn2)

# core/ is shared with the tablet server, which forwards through it; library/ implements stele.h.
stele_layer(stele_client
  DIRECTORY client
  FOLDERS core library include
  USES stele_common PkgConfig::curl PkgConfig::idn2)
target_include_directories(stele_client PUBLIC include)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cli/CMakeLists.txt)
  add_subdirectory(cli)
endif()
