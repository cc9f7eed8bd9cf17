# Each NAME.c is a program that the cluster tests run: the target NAME_driver, built as
# drivers/NAME in the build tree.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name}_driver ${source})
  target_link_libraries(${name}_driver PRIVATE stele_every_layer)
  set_target_properties(${name}_driver PROPERTIES
    OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/drivers)
endforeach()
