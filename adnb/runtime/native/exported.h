/* What Python reaches through cffi, besides the dynamic loader. cffi reads this file too, so it has no directives. */
int adnb_complete_module(void);
void adnb_forget_settings(void);
size_t adnb_held_bytes(void);
void adnb_use_blas(void **addresses);
void adnb_control_blas(void *get_threads, void *set_threads);

// See sparsity.c.
int32_t adnb_colour_columns(int32_t rows, int32_t columns, const int32_t *starts, const int32_t *indices,
                            uint64_t *taken, int32_t *colours);
int64_t adnb_read_entries(int32_t rows, const int32_t *starts, const int32_t *entry_colours, const double *products,
                          int64_t width, int32_t first, int32_t count, double *entries, uint8_t *doubts);
void adnb_compare_probes(int32_t rows, const int32_t *starts, const int32_t *indices, const double *entries,
                         const double *probes, int32_t count, const double *tolerances, const double *products,
                         int64_t width, uint8_t *doubts);
