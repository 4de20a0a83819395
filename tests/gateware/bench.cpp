// Runs the clock in C++, and returns to the Python sensor models only when a pin changes.
#include "Vbench.h"

extern "C" {

Vbench* power_up() {
    Vbench* bench = new Vbench;
    bench->clock = 0;
    bench->driven = 0;
    bench->eval();
    return bench;
}

void power_down(Vbench* bench) { delete bench; }

unsigned outputs(Vbench* bench) { return bench->seen; }

// Returns the number of cycles run: `cycles`, or fewer if an output changed.
long run(Vbench* bench, unsigned inputs, long cycles) {
    const unsigned before = bench->seen;
    bench->driven = inputs;
    long done = 0;
    do {
        bench->clock = 0;
        bench->eval();
        bench->clock = 1;
        bench->eval();
    } while (++done < cycles && bench->seen == before);
    return done;
}
}
