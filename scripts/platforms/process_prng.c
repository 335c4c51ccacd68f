/* std imports this from bcryptprimitives.dll, which Wine has only from version 9. */

unsigned char SystemFunction036(void *buffer, unsigned long length);

__declspec(dllexport) int ProcessPrng(void *buffer, unsigned long long length) {
    return SystemFunction036(buffer, length);
}
