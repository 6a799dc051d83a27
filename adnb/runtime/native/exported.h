/* What Python reaches through cffi, besides the dynamic loader. cffi reads this file too, so it has no directives. */
int adnb_complete_module(void);
void adnb_forget_settings(void);
size_t adnb_held_bytes(void);
void adnb_use_blas(void **addresses);
void adnb_control_blas(void *get_threads, void *set_threads);
