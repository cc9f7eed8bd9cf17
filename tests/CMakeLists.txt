if(STELE_TESTS)
  add_subdirectory(unit)
endif()
