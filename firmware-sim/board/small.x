/* The data's first values are the last thing in flash. */
ASSERT(__sidata + (__edata - __sdata) <= 16K, "the small switch does not fit in 16 KiB of flash; is it built with --profile small?");
