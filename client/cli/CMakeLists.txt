pkg_check_modules(cli_libraries REQUIRED IMPORTED_TARGET gumbo jansson libedit zlib)
find_library(CSV_LIBRARY csv REQUIRED)

stele_layer(stele_cli
  DIRECTORY client/cli
  FOLDERS . commands text transfer
  USES stele_client PkgConfig::cli_libraries ${CSV_LIBRARY})

add_executable(stele_program main.c)
target_link_libraries(stele_program PRIVATE stele_cli)
set_target_properties(stele_program PROPERTIES OUTPUT_NAME stele)
