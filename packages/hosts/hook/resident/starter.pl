# The part of client.pl that starts Node, as a resident or for one call. Most calls need not load it.
use strict;

our ($node, $program, @options, $folder, $input, $input_ended, @retry);

# In seconds. The one-shot hook refuses a call by itself after 10.
my ($START_WAIT, $ONE_SHOT_WAIT, $POLL) = (3, 20, 0.005);
my ($LOCK_EX_NB, $WNOHANG) = (6, 1);

# A resident holds the lock for its whole life, so of many hooks at once only one starts it, and the others wait.
sub start_resident {
  my $has_started;
  mkdir $folder, 0700;
  for (1 .. $START_WAIT / $POLL) {
    open(my $lock, '+>>', "$folder/lock") or return;
    if (flock $lock, $LOCK_EX_NB) {
      return if $has_started++;
      unlink "$folder/address";
      become_resident($lock) unless fork // return;
    }
    close $lock;
    select undef, undef, undef, $POLL;
    my $socket = connect_to_resident();
    return $socket if $socket;
  }
  dismiss_resident();
  return;
}

# It must keep nothing of the host's open, or the host would wait for it.
sub become_resident {
  require POSIX;
  POSIX::setsid();
  if (open(STDIN, '<&', $_[0]) && open(STDOUT, '>', '/dev/null') && open(STDERR, '>', '/dev/null') && chdir $folder) {
    POSIX::close($_) for 3 .. 255;
    # By default V8 lets garbage grow to several times what is in use.
    my @small = qw(--optimize-for-size --incremental-marking-hard-trigger=40 --v8-pool-size=1);
    exec {$node} $node, @small, $program =~ s{[^/]*$}{hook/resident.cjs}r;
  }
  POSIX::_exit(2);
}

sub run_one_shot {
  my $pid = open(my $pipe, '|-:raw', $node, $program, 'hook', @options, @retry) or refuse("Cannot start $node: $!");
  within($ONE_SHOT_WAIT, sub {
    send_to($pipe, $input);
    until ($input_ended) {
      exit($? == 0 ? 0 : 2) if waitpid $pid, $WNOHANG;
      send_to($pipe, take_input()) if readable($POLL, \*STDIN);
    }
    close $pipe;
    exit($? == 0 ? 0 : 2);
  });
  kill 'KILL', $pid;
  refuse("No answer within $ONE_SHOT_WAIT s");
}

1;
