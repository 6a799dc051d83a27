/* An artefact that passes its operands to the service `algebra`, for tests that choose every stride themselves.
   It takes (routine, bits, repeats, chunks, the address of each chunk's operands) and returns the service's answer. */
#include "abi.h"

enum { ROUTINE, BITS, REPEATS, CHUNKS, OPERANDS, RESULT, OPERAND_WORDS = 18 };

static void run(adnb_thread *t, const void *captured, adnb_int begin, adnb_int end, const adnb_word *sums,
                adnb_word *partials) {
    const adnb_word *words = captured, *operands = words[OPERANDS].p;
    for (adnb_int k = begin; k < end; k++)
        for (adnb_int turn = 0; turn < words[REPEATS].i; turn++)
            partials->i = t->services->algebra(t, words[ROUTINE].i, words[BITS].i, operands + k * OPERAND_WORDS);
}

static void entry(adnb_thread *t, adnb_word *words) {
    static const adnb_kernel kernel = {run, "", "l"};
    if (words[CHUNKS].i)
        t->services->parallel_for(t, &kernel, words, words[CHUNKS].i, 1e9, 0, 0, &words[RESULT]);
    else
        run(t, words, 0, 1, 0, &words[RESULT]);
}

adnb_artefact adnb_exported = {{entry, 0}, 0};
