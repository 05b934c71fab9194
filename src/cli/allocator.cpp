// Cases come and go among findings that stay. After some minutes of that, glibc's heap is so cut up that a
// quarter of the time goes in searching it.
#include <mimalloc-new-delete.h>
