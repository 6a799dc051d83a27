/* For cffi alone: the parts of <dlfcn.h> and abi.h that library.py uses. The C compiler checks them against those. */
#define RTLD_NOW ...
#define RTLD_LOCAL ...
#define RTLD_NOLOAD ...
void *dlopen(const char *path, int flags);
void *dlsym(void *handle, const char *name);
int dlclose(void *handle);
char *dlerror(void);

typedef struct adnb_thread adnb_thread;
typedef ... adnb_word;
typedef struct adnb_artefact {
    void (*functions[2])(adnb_thread *, adnb_word *);
    const struct adnb_artefact **links;
} adnb_artefact;
