/* The weights come last and in a segment of their own, so that they can grow after the link and
 * their size does not stretch the distance between code and data. */
SECTIONS {
  .lrodata : { KEEP(*(.lrodata)) }
} INSERT BEFORE .comment;
