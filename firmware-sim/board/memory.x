/* The board has far more. These are the limits that the firmware promises, so the link checks them. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 32K
  RAM   : ORIGIN = 0x20000000, LENGTH = 8K
}

/* Tells a simulator which layout of the shared memory this image uses. */
MADCAP_BOARD_INTERFACE_1 = 1;
