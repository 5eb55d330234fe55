from drawn_down
