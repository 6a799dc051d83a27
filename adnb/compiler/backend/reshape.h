/* Finds the strides that give a view's cells, in C order, a new shape without a copy. Returns 0 if there are none. */
static b8 restride(int rank, const i64 *shape, const i64 *strides, int new_rank, const i64 *new_shape, i64 *found) {
    /* From the last axis on, each new axis takes its cells from a run of old ones that are evenly spaced. */
    i64 left = 1, stride = rank ? strides[rank - 1] : 1;
    b8 empty = 0;
    for (int k = 0; k < rank; k++) empty |= shape[k] == 0;
    for (int k = new_rank - 1; k >= 0; k--) {
        while (!empty && left % new_shape[k] && rank) {
            if (shape[--rank] == 1) continue;
            if (left == 1) stride = strides[rank];
            if (strides[rank] != stride * left) return 0;
            left *= shape[rank];
        }
        found[k] = stride;
        if (!empty) stride *= new_shape[k], left /= new_shape[k];
    }
    return 1;
}
