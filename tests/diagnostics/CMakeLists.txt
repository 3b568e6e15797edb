find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

foreach(subject calls data handlers signatures statements)
  add_test(NAME diagnostics.${subject}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py $<TARGET_FILE:Kernway::compiler>
      ${CMAKE_CURRENT_SOURCE_DIR}/cases/${subject}.hpp)
  set_tests_properties(diagnostics.${subject} PROPERTIES LABELS diagnostics)
endforeach()
