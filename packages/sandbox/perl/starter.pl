# The part of the launcher that starts the processes that outlast a command. Most commands need not load it.
package Launcher;
use strict;

my $MOST_KEPT = 8;

# Starts a process that outlives this one, and returns what it prints before the line "ready".
sub start_detached {
  my ($folder, @command) = @_;
  pipe(my $reader, my $writer) or refuse("no_sandbox: Cannot make a pipe: $!");
  my $child = fork // refuse("no_sandbox: Cannot start a process: $!");
  if ($child == 0) {
    exit 0 if fork;
    setpgrp;
    %ENV = ();
    close_on_exec_above(2);    # Whoever gave the command a pipe is waiting for it to close.
    chdir $folder and open(STDIN, '<', '/dev/null') and open(STDOUT, '>&', $writer) and open(STDERR, '>&', $writer) or exit 1;
    exec { $command[0] } @command or print "$command[0]: $!";
    exit 1;
  }
  close $writer;
  waitpid $child, 0;
  my $printed = '';
  while (my $line = <$reader>) {
    return $printed if $line eq "ready\n";
    $printed .= $line;
  }
  $printed =~ s/^\{.*?^\}\s*//ms;
  refuse("no_sandbox: The sandbox did not start: $printed" =~ s/\s+$//r . "\nIn a terminal, run: capchain doctor");
}

sub start_init {
  my ($ticket, $folder) = @_;
  unlink map { "$folder/$_" } grep { /^(?:port|mounts)-/ } names_in($folder);
  my ($pid) = start_detached($folder, values_of($ticket, 'init')) =~ /"child-pid": *(\d+)/;
  open(my $record, '>', "$folder/init") or refuse("no_sandbox: Cannot write in $folder: $!");
  print $record $pid;
  return $pid;
}

# A keeper ends when its record is removed.
sub start_keeper {
  my ($ticket, $folder, $record, $init) = @_;
  my @newest_first = sort { -M $a <=> -M $b } map { "$folder/$_" } grep { /^mounts-/ } names_in($folder);
  unlink $record, @newest_first[ $MOST_KEPT - 1 .. $#newest_first ];
  my @planned = values_of($ticket, 'mount');
  my @arguments = ($record, $init, values_of($ticket, 'syscall'), @planned / 2, @planned, values_of($ticket, 'wrapper'));
  start_detached($folder, $^X, beside('keeper.pl'), @arguments);
}

1;
