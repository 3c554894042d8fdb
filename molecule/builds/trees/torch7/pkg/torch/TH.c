#include <cblas.h>

const char *THScale(float *values, int count, float factor) {
  cblas_sscal(count, factor, values, 1);
  return 0;
}
