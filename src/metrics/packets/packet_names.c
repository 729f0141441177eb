// What names and calls mean in an expression over packets.
