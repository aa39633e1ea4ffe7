/* UNROLL(n) before a loop. It is only a hint, so a build for size goes without. */
#ifndef EAAD_UNROLL_H
#define EAAD_UNROLL_H

#if defined(__GNUC__) && !defined(__OPTIMIZE_SIZE__)
#define PRAGMA(words) _Pragma(#words)
#define UNROLL(n) PRAGMA(GCC unroll n)
#else
#define UNROLL(n)
#endif

#endif
