/* For the path of a small call, which has to end up as one function. */
#ifndef HC_CORE_INLINE_H
#define HC_CORE_INLINE_H

#define HC_INLINE [[gnu::always_inline]] static inline
#define HC_LIKELY(condition) __builtin_expect(!!(condition), 1)

#endif
