pkg_check_modules(cli_libraries REQUIRED IMPORTED_TARGET gumbo jansson libedit zlib)
find_library(CSV_LIBRARY csv REQUIRED)

stele_layer(stele_cli
  DIRECTORY client/cli
  FOLDERS . commands text transfer
  USES stele_client PkgConfig::cli_libraries ${CSV_LIBRARY})

add_executable(stele_program main.c)
target_link_libraries(stele_program PRIVATE stele_cli)
set_target_properties(stele_program PROPERTIES OUTPUT_NAME stele)

# The manual page and the completion scripts, laid out as under an installation prefix.
set(share ${PROJECT_BINARY_DIR}/share)
file(MAKE_DIRECTORY
  ${share}/man/man1 ${share}/bash-completion/completions ${share}/zsh/site-functions)
add_custom_command(TARGET stele_program POST_BUILD
  COMMAND stele_program manual > ${share}/man/man1/stele.1
  COMMAND stele_program completion bash > ${share}/bash-completion/completions/stele
  COMMAND stele_program completion zsh > ${share}/zsh/site-functions/_stele)
