# Each NAME_bench.c becomes bin/stele-NAME-bench, with the sources in the folder NAME, if any.
file(GLOB benchmarks CONFIGURE_DEPENDS *_bench.c)
foreach(source IN LISTS benchmarks)
  get_filename_component(name ${source} NAME_WE)
  string(REGEX REPLACE "_bench$" "" name ${name})
  file(GLOB parts CONFIGURE_DEPENDS ${name}/*.c)
  add_executable(stele-${name}-bench ${source} ${parts})
  target_link_libraries(stele-${name}-bench PRIVATE stele_every_layer)
endforeach()

add_subdirectory(stele-bench)
