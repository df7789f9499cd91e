extern "C" int plugin_answer() {
  return 42;
}
