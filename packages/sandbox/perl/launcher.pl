# Runs one command as its ticket says (see run/ticket.ts), and passes on its output with secret values masked.
# It is Perl, which starts in a millisecond where Node takes thirty, and it loads no module for the same reason.
package Launcher;
use strict;

my $TICKET_VERSION = 2;

sub beside { __FILE__ =~ s{[^/]*$}{$_[0]}r }
sub load { require(beside($_[0])) }

load($_) for qw(kernel.pl output.pl);

sub refuse {
  print STDERR "capchain: $_[0]\n";
  exit 126;
}

# Each key maps to the list of its values.
sub ticket_from {
  my @fields = split /\0/, $_[0], -1;
  pop @fields;    # What follows the last NUL.
  my %ticket;
  while (my ($key, $value) = splice @fields, 0, 2) { push @{ $ticket{$key} }, $value if defined $value }
  ($ticket{version}[0] // 0) == $TICKET_VERSION && $ticket{end}
    or refuse('no_sandbox: The ticket is gone or damaged. Run the command again.');
  return \%ticket;
}

sub read_ticket { ticket_from(Kernel::content_of($_[0])) }

sub values_of { @{ $_[0]{ $_[1] } // [] } }

sub pairs_of {
  my @values = values_of(@_);
  return map { [ @values[ 2 * $_, 2 * $_ + 1 ] ] } 0 .. @values / 2 - 1;
}

sub names_in {
  opendir(my $listing, $_[0]) or return;
  return readdir $listing;
}

sub close_on_exec_above {
  my ($last) = @_;
  my ($SET_FLAGS, $CLOSE_ON_EXEC) = (2, 1);
  for (grep { /^\d+$/ && $_ > $last } names_in('/proc/self/fd')) {
    open(my $handle, '<&=', $_) or next;
    fcntl $handle, $SET_FLAGS, $CLOSE_ON_EXEC;
  }
}

# A mount follows symlinks, and would make a file where one has gone.
sub is_as_planned {
  my ($path) = @_;
  -e $path or return 0;
  for (; $path ne ''; $path =~ s{/[^/]*$}{}) { return 0 if -l $path }
  return 1;
}

sub is_as_watched {
  my ($path, $target) = @_;
  return $target eq '' ? !lstat $path : (readlink($path) // '') eq $target;
}

sub run {
  my ($ticket, @command) = @_;
  my ($folder) = values_of($ticket, 'folder');
  my @secrets = values_of($ticket, 'secret');
  if (!defined $folder) {
    exit Output::run(sub { Output::become(@command) }, \@secrets)->{status} if @secrets;
    Output::become(@command);
  }

  # Revoking an agent removes this folder.
  -d $folder or refuse('revoked: The rights that allowed this command were taken back.');
  for my $path (values_of($ticket, 'expect')) {
    is_as_planned($path) or refuse("no_sandbox: $path changed after the command was checked. Run it again.");
  }
  my $has_grants = values_of($ticket, 'grant') && load('grants.pl');
  move_scratch($ticket) if $has_grants && $ENV{SANDBOX_RUNTIME} && $ENV{TMPDIR};
  delete @ENV{ values_of($ticket, 'unset') };
  $ENV{ $_->[0] } = $_->[1] for pairs_of($ticket, 'set');
  my $start =
      values_of($ticket, 'init') ? load('namespaces.pl') && joining($ticket, $folder, @command)
    : $has_grants                ? granting($ticket, @command)
    :                              sub { Output::become(values_of($ticket, 'wrapper'), '--', @command) };

  my $ended = Output::run($start, \@secrets, sub { !-d $folder });
  my $status = $ended->{status};
  for (pairs_of($ticket, 'watch')) {
    next if is_as_watched(@$_);
    load('restore.pl') && restore(@$_);
    $status ||= 1;
  }
  if (!-d $folder) {
    print STDERR "capchain: revoked: The rights that allowed this command were taken back, so it was ended.\n";
  }
  elsif ($status != 0) {
    my ($note) = grep { $ended->{tail} =~ /$_->[0]/ } pairs_of($ticket, 'note');
    print STDERR "capchain: $note->[1]\n" if $note;
  }
  exit $status;
}

# Started by run/launcher.ts, with the number of the descriptor that brings the ticket.
unless (caller) {
  %ENV = map { s/^FOR_COMMAND_//r, $ENV{$_} } keys %ENV;
  load('namespaces.pl');    # While the call is being decided.
  my $number = shift @ARGV;
  close_on_exec_above($number);    # Native code in the caller may have left its files open.
  open(my $channel, '<&=', $number) or refuse("no_sandbox: Cannot read the ticket: $!");
  my $text = do { local $/ = "\0end\0\0"; <$channel> } or exit 126;
  close $channel;
  run(ticket_from($text), @ARGV);
}
1;
