from control_plane.launch import command_line

command_line()
