// libstdc++ counts an exception's owners where TSan cannot see it, so freeing one that two threads have read
// looks like a race. So does what gRPC's inline code shares with its library.
// NOLINTNEXTLINE(*-reserved-identifier,*-identifier-naming): TSan chooses the name.
extern "C" const char* __tsan_default_suppressions() {
  return "race:std::__exception_ptr::exception_ptr::_M_release\nrace:__cxa_end_catch\n"
         "race_top:grpc::\nrace_top:google::protobuf::\n";
}
