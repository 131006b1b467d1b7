# The calls to Linux that Perl has no word for. Their numbers differ by processor, so the ticket brings them.
package Kernel;
use strict;

my ($SET_DUMPABLE, $DROP_CAPABILITY, $NO_NEW_PRIVILEGES) = (4, 24, 38);
my $EINVAL = 22;
my ($setns, $prctl);

sub learn { ($setns, $prctl) = map { 0 + $_ } @_ }

sub content_of {
  open(my $handle, '<:unix', $_[0]) or return '';
  my $text = '';
  1 while sysread $handle, $text, 1 << 14, length $text;
  return $text;
}

sub namespaces_of {
  my ($pid, @kinds) = @_;
  return map { open(my $handle, '<:unix', "/proc/$pid/ns/$_") or die "Cannot open a namespace: $!\n"; $handle } @kinds;
}

# The user namespace comes first, as it gives the right to join the others. A shared network is not joined.
sub agent_namespaces {
  my ($init) = @_;
  my $has_network = readlink("/proc/$init/ns/net") ne readlink('/proc/self/ns/net');
  return namespaces_of($init, qw(user pid ipc), $has_network ? 'net' : ());
}

sub join_all { syscall($setns, fileno $_, 0) == 0 or die "Cannot join a namespace: $!\n" for @_ }

sub control { syscall($prctl, $_[0], $_[1], 0, 0, 0) == 0 }

# Joining a user namespace gives every capability in it. After this, the next `exec` leaves none, even to root.
sub give_up_privileges {
  my $capability = 0;
  $capability++ while control($DROP_CAPABILITY, $capability);
  $capability > 0 && $! == $EINVAL && control($NO_NEW_PRIVILEGES, 1) && control($SET_DUMPABLE, 0)
    or die "Cannot give up privileges: $!\n";
}

1;
