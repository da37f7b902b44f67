// The types that the host's structs are made of. It defines `real` and the constants in capitals before this text,
// and its structs after it: see src/cuda/arguments.rs and src/numerics/term.rs.

typedef unsigned int u32;
typedef unsigned long long u64;

struct __align__(2 * sizeof(real)) complex {
    real re, im;
};
