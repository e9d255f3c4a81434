/* A stand-in for a matrix unit's instruction, which lets tests run every form of gpu/mma.cl on any
 * device. It checks that a form's fragments cover both operands, and the code that calls it. It
 * cannot check that the hardware wants them where the form puts them; the proof does that.
 *
 * Portable code cannot read another lane's registers. So every work-item loads the fragments of all
 * the lanes of its warp, which is slow. */
#ifndef GPU_MMA_EMULATION_CL
#define GPU_MMA_EMULATION_CL

enum { HELD = WARP };
#define HELD_LANE(index) (index)

/* `b` points into the first lane's FragmentsOfB. A word that no lane holds stays a NaN. */
static void multiply_fragments(const FragmentOfA *a, const uint *b, float *c) {
    uint rows[MMA_ROWS * STEP_WORDS], columns[MMA_COLUMNS * STEP_WORDS];
    for (uint i = 0; i < MMA_ROWS * STEP_WORDS; i++) {
        rows[i] = UINT_MAX;
    }
    for (uint i = 0; i < MMA_COLUMNS * STEP_WORDS; i++) {
        columns[i] = UINT_MAX;
    }
    for (uint lane = 0; lane < WARP; lane++, b += 4 * B_WORDS) {
        const Start in_a = a_start(lane), in_b = b_start(lane);
        for (uint i = 0; i < A_WORDS * A_LINES; i++) {
            const uint word = i / A_LINES, line = i % A_LINES;
            rows[(in_a.line + line) * STEP_WORDS + in_a.word + word] =
                a[lane].word[word].line[line];
        }
        for (uint word = 0; word < B_WORDS; word++) {
            columns[in_b.line / 4 * STEP_WORDS + in_b.word + word] = b[word];
        }
    }
    for (uint i = 0; i < SUMS; i++) {
        const Cell cell = sum_place(ITEM % WARP, i);
        for (uint k = 0; k < STEP_TERMS; k++) {
            c[i] += term_of(rows[cell.row * STEP_WORDS + k / TERMS], k % TERMS) *
                    term_of(columns[cell.column / 4 * STEP_WORDS + k / TERMS], k % TERMS);
        }
    }
}

#endif
