/* A C program that links neither GStreamer nor C++, and opens libraries in the order given:
 *
 *   late-host PIPELINE SCOPE,BINDING:LIBRARY...
 *
 * The scope is global or local, and the binding now or lazy. The last library is a pipeline job. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
  void* library = NULL;
  for (int i = 2; i < argc; ++i) {
    const int scope = strstr(argv[i], "global,") == argv[i] ? RTLD_GLOBAL : RTLD_LOCAL;
    const int binding = strstr(argv[i], ",now:") != NULL ? RTLD_NOW : RTLD_LAZY;
    library = dlopen(strchr(argv[i], ':') + 1, scope | binding);
    if (library == NULL) {
      puts(dlerror());
      return 1;
    }
  }
  int (*play)(const char*) = dlsym(library, "play");
  return play(argv[1]);
}
