# stele_layer(NAME DIRECTORY dir [FOLDERS sub...] [USES target...])
#
# Makes a static library of the sources in the given folders of `dir` (default: `dir` itself),
# less any main.c. Its headers are reachable, as "dir/...", only from targets that use it, so an
# include that points up the layers does not compile.
function(stele_layer name)
  cmake_parse_arguments(layer "" "DIRECTORY" "FOLDERS;USES" ${ARGN})
  set(source_root ${PROJECT_SOURCE_DIR}/${layer_DIRECTORY})
  set(include_root ${PROJECT_BINARY_DIR}/layers/${name})
  get_filename_component(link_parent ${include_root}/${layer_DIRECTORY} DIRECTORY)
  file(MAKE_DIRECTORY ${link_parent})
  file(CREATE_LINK ${source_root} ${include_root}/${layer_DIRECTORY} SYMBOLIC)

  if(NOT layer_FOLDERS)
    set(layer_FOLDERS .)
  endif()
  set(sources)
  foreach(folder IN LISTS layer_FOLDERS)
    set(stem ${source_root}/${folder}/*)
    file(GLOB found CONFIGURE_DEPENDS ${stem}.c ${stem}.cc ${stem}.h)
    list(APPEND sources ${found})
  endforeach()
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")

  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(${name} PUBLIC ${include_root})
  target_link_libraries(${name} PUBLIC ${layer_USES})
endfunction()
