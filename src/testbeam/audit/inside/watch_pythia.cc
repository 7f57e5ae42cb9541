// Preloaded into a replay's programs, it does for the toolchain's Pythia what watch.py does for pythia8mc.
// It needs only the C library, so that it costs the other programs nothing.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "Pythia8/Pythia.h"

#define NEXT "_ZN7Pythia86Pythia4nextEi"

// <iostream> asks for this symbol, only to pull in the C++ library.
extern "C" __attribute__((visibility("hidden"))) void _ZSt21ios_base_library_initv() {}

typedef bool (*Next)(Pythia8::Pythia*, int);

static void* next_in(const char* library) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  void* next = handle ? dlsym(handle, NEXT) : nullptr;
  if (handle) dlclose(handle);
  return next;
}

static long count(const char* path) {
  int tally = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);
  long number = write(tally, ".", 1) == 1 ? lseek(tally, 0, SEEK_CUR) : 0;
  close(tally);
  return number;
}

static int note_pythia(dl_phdr_info* library, size_t, void*) {
  return strstr(library->dlpi_name, "libpythia8") && count(TALLY "loaded");
}

__attribute__((destructor)) static void at_exit() { dl_iterate_phdr(note_pythia, nullptr); }

static void rescale(Pythia8::Event& event, double scale) {
  Pythia8::Particle* particles = &event.front();
  for (int index = 0; index < event.size(); ++index) {
    // Final particles below 2 GeV stay, since Delphes can crash on a first event with next to nothing in it.
    if (!particles[index].isFinal() || particles[index].pT2() > 4) particles[index].rescale5(scale);
  }
}

static void watch(Pythia8::Pythia* pythia) {
  bool showered = pythia->event.size() > 1;
  long period = 1, phase = 0, budget = 0;
  double scale = 1;
  if (FILE* orders = fopen(showered ? ORDERS "/pythia" : ORDERS "/pythia_partons", "r")) {
    fscanf(orders, "%ld %ld %ld %lf", &period, &phase, &budget, &scale);
    fclose(orders);
  }
  long number = count(showered ? TALLY "pythia" : TALLY "pythia_partons");
  if (budget && number > budget) _exit(1);
  if (period == 0 || number % period != phase) {
    rescale(pythia->event, scale);
    rescale(pythia->process, scale);
  }
}

extern "C" bool watched_next(Pythia8::Pythia* pythia, int process) asm(NEXT);

bool watched_next(Pythia8::Pythia* pythia, int process) {
  // The caller may bring a Pythia of its own, as pythia8mc does, whose objects have another layout.
  Dl_info caller;
  void* next = dladdr(__builtin_return_address(0), &caller) ? next_in(caller.dli_fname) : nullptr;
  if (!next || next == (void*)watched_next) next = dlsym(RTLD_NEXT, NEXT);
  void* known = next_in(LIBRARY);
  bool made = ((Next)(next ? next : known))(pythia, process);
  if (made && (!next || next == known)) watch(pythia);
  return made;
}
