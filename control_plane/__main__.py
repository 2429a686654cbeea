from control_plane.cli.launch import command_line

command_line()
