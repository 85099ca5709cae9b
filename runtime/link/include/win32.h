/* The part of 64-bit Windows' API that the runtime and its server use. It stands for windows.h. */
#pragma once

/* A program may use the old msvcrt.dll, whose own do not follow ISO C. A DLL has link/dll.c. */
#define snprintf __mingw_snprintf
#define strtod __mingw_strtod
#define vsnprintf __mingw_vsnprintf

#include "iso.h"

typedef int BOOL;
typedef uint32_t DWORD;
typedef void *HANDLE;
typedef struct {
  void *opaque;
} SRWLOCK, CONDITION_VARIABLE;
typedef struct {
  const void *start;
  size_t bytes;
} WIN32_MEMORY_RANGE_ENTRY;

#define ALL_PROCESSOR_GROUPS 0xffff
#define CP_UTF8 65001
#define INFINITE 0xffffffff
#define STACK_SIZE_PARAM_IS_A_RESERVATION 0x10000
#define STD_INPUT_HANDLE ((DWORD)(-10))
#define STD_OUTPUT_HANDLE ((DWORD)(-11))

void AcquireSRWLockExclusive(SRWLOCK *lock);
BOOL CloseHandle(HANDLE object);
HANDLE CreateThread(void *security, size_t stack_bytes, DWORD (*main)(void *), void *argument,
                    DWORD flags, DWORD *id);
_Noreturn void ExitProcess(unsigned status);
BOOL FreeLibrary(HANDLE library);
DWORD GetActiveProcessorCount(uint16_t group);
HANDLE GetCurrentProcess(void);
DWORD GetCurrentProcessId(void);
void *GetProcAddress(HANDLE library, const char *name);
BOOL GetProcessAffinityMask(HANDLE process, uint64_t *of_process, uint64_t *of_system);
HANDLE GetStdHandle(DWORD which);
HANDLE LoadLibraryW(const wchar_t *path);
int MultiByteToWideChar(unsigned page, DWORD flags, const char *text, int length, wchar_t *wide,
                        int capacity);
BOOL PrefetchVirtualMemory(HANDLE process, size_t count, WIN32_MEMORY_RANGE_ENTRY *ranges,
                           DWORD flags);
BOOL QueryPerformanceCounter(int64_t *ticks);
BOOL QueryPerformanceFrequency(int64_t *ticks_per_second);
BOOL ReadFile(HANDLE file, void *bytes, DWORD count, DWORD *done, void *overlapped);
void ReleaseSRWLockExclusive(SRWLOCK *lock);
BOOL SleepConditionVariableSRW(CONDITION_VARIABLE *condition, SRWLOCK *lock, DWORD milliseconds,
                               DWORD flags);
BOOL SwitchToThread(void);
DWORD WaitForSingleObject(HANDLE object, DWORD milliseconds);
void WakeAllConditionVariable(CONDITION_VARIABLE *condition);
BOOL WriteFile(HANDLE file, const void *bytes, DWORD count, DWORD *done, void *overlapped);

/* The C library's own. */
void *_aligned_malloc(size_t bytes, size_t alignment);
void _aligned_free(void *block);
