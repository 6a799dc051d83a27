/* What Python reaches through cffi, besides the dynamic loader. cffi reads this file too, so it has no directives. */
int adnb_complete_module(void);
void adnb_forget_settings(void);
size_t adnb_held_bytes(void);
void adnb_use_blas(void **addresses, int int_bits);
void adnb_control_blas(void *get_threads, void *set_threads, const int *is_obeyed);
void adnb_control_openmp(void *get_threads, void *set_threads);

/* See sparsity.c and colouring.c. */
int32_t adnb_colour_greedily(int32_t rows, int32_t columns, const int32_t *starts, const int32_t *indices,
                             uint64_t *taken, int32_t *colours);
int32_t adnb_colour_by_saturation(int32_t columns, const int32_t *starts, const int32_t *indices,
                                  const int32_t *row_starts, const int32_t *row_indices, uint64_t *taken,
                                  int32_t *links, int32_t *colours);
int64_t adnb_gather(int64_t count, const uint32_t *slots, const double *products, double *entries);
int adnb_explains_paths(int32_t rows, const int32_t *starts, const int32_t *indices, const double *counts,
                        const double *weights, const double *totals);
void adnb_compare_probe(int32_t rows, const int32_t *starts, const int32_t *indices, const double *entries,
                        const double *probe, double tolerance, const double *products, uint8_t *disagrees);
