# The part of the launcher that hands Landlock its paths.
package Launcher;
use strict;

my $O_PATH = 010000000;

# Run under Landlock, this closes the descriptors and starts the command.
my $CLOSING = q{
  for (split ' ', shift) { open(my $handle, '<&=', $_) }
  exec { $ARGV[0] } @ARGV or print STDERR "capchain: Cannot run $ARGV[0]: $!\n";
  exit 127;
};

# Inside the host's own sandbox the agent's scratch folder is read-only, so one in the host's temporary folder stands in.
sub move_scratch {
  my ($ticket) = @_;
  my ($scratch) = values_of($ticket, 'scratch');
  my $other = "$ENV{TMPDIR}/capchain-" . $scratch =~ s{.*/}{}r;
  mkdir $other, 0700;
  is_as_planned($other) or return;
  mkdir "$other/tmp", 0700;
  s/^\Q$scratch\E/$other/ for @{ $ticket->{set} }, @{ $ticket->{grant} };
}

# A running command may swap a folder for a symlink at any moment. So each path is opened here, and granted by its
# descriptor if the kernel gives that the planned name. Returns a function that turns a child process into the command.
sub granting {
  my ($ticket, @command) = @_;
  return sub {
    local $^F = 1 << 30;    # Keeps them open across `exec`.
    my (@handles, @grants);
    for (pairs_of($ticket, 'grant')) {
      my ($option, $path) = @$_;
      sysopen(my $handle, $path, $O_PATH) or next;
      my $opened = '/proc/self/fd/' . fileno $handle;
      (readlink($opened) // die "Cannot read $opened: $!\n") eq $path or next;
      push @handles, $handle;
      push @grants, $option, $opened;
    }
    $ENV{PERL_BADLANG} = 0;
    my @closing = ($^X, '-tX', '-C0', '-e', $CLOSING, '--', join ' ', map { fileno $_ } @handles);
    Output::become(values_of($ticket, 'wrapper'), @grants, '--', @closing, @command);
  };
}

1;
