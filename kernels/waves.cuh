// Terms that are sums of waves, which is how a beam is applied across a round source. src/cpu/waves.rs is the other side.

// The waves that a term has at one row: none outside its annulus.
struct Waves {
    const Wave *first;
    u32 count;

    __device__ Waves(const PassArguments &pass, const Term &term, const Row &row) {
        const GroupEntry &entry = pass.entries[term.entries + row.group];
        const double square = row.u * row.u + row.v * row.v;
        first = pass.waves + entry.first_wave;
        count = term.annulus[0] <= square && square < term.annulus[1] ? entry.waves : 0;
    }

    // Moves `row` by one wave, reads the table there, and returns the wave's factor. Past the last wave that is 0.
    __device__ complex read(const PassArguments &pass, const Term &term, u32 index, Row &row, Lookup &out) const {
        const Wave wave = index < count ? first[index] : Wave{};
        row.u += wave.detour[0], row.v += wave.detour[1];
        if (term.kind == RADIAL) {
            const Row seen = seen_by(term, row);
            look_up_round(term, pass.radials, seen.u, seen.v, out);
        } else {
            out = {{1, 0}};
        }
        const complex factor = {(real)wave.factor[0], (real)wave.factor[1]};
        return SHAPED && term.blur > 0 ? factor * decay(blur_exponent(term, row.u, row.v)) : factor;
    }
};

// As look_up. A term with waves gets their sum, and no slopes.
template <bool SLOPES> __device__ inline void evaluate(const PassArguments &pass, const Term &term, const Row &row, Lookup &out) {
    if (!HAS_WAVES || !term.has_waves) return look_up<SLOPES>(pass, term, row, out);
    const Waves waves(pass, term, row);
    complex sum = {};
    for (u32 index = 0; index < waves.count; index++) {
        Row moved = row;
        const complex factor = waves.read(pass, term, index, moved, out);
        add_scaled(sum, factor, out.value.re);
    }
    out.value = sum;
}
