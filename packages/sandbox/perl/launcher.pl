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
sub read_ticket {
  my @fields = split /\0/, Kernel::content_of($_[0]), -1;
  my %ticket;
  while (my ($key, $value) = splice @fields, 0, 2) { push @{ $ticket{$key} }, $value if defined $value }
  ($ticket{version}[0] // 0) == $TICKET_VERSION or refuse('no_sandbox: The ticket is gone or damaged. Run the command again.');
  return \%ticket;
}

sub values_of { @{ $_[0]{ $_[1] } // [] } }

sub pairs_of {
  my @values = values_of(@_);
  return map { [ @values[ 2 * $_, 2 * $_ + 1 ] ] } 0 .. @values / 2 - 1;
}

# A mount follows symlinks, and would make a file where one has gone.
sub is_as_planned {
  my ($path) = @_;
  -e $path or return 0;
  for (; $path ne ''; $path =~ s{/[^/]*$}{}) { return 0 if -l $path }
  return 1;
}

# Enters a folder, and returns whether it got there by no symlink. What is done in it then cannot be led elsewhere.
sub enter_exactly { chdir $_[0] && (readlink('/proc/self/cwd') // $_[0]) eq $_[0] }

# No mount can stop a protected file from being made, or a symlink from being replaced. So that is undone afterwards.
sub restore_watched {
  my $restored = 0;
  for (pairs_of($_[0], 'watch')) {
    my ($path, $target) = @$_;
    next if $target eq '' ? !lstat $path : (readlink($path) // '') eq $target;
    my ($folder, $name) = $path =~ m{^(.*)/([^/]+)\z}s;
    # Where a symlink leads to it, that link is what must go.
    until (enter_exactly($folder || '/')) {
      ($folder, $name) = $folder =~ m{^(.*)/([^/]+)\z}s or return 1;
      $target = '';
    }
    # The command may have taken away the right to change the folder.
    chmod((stat '.')[2] & 07777 | 0200, '.') if !-w '.';
    my $aside = "$name.refused-" . time . "-$$";
    print STDERR "capchain: protected: No agent may write $path. It is now in $folder/$aside.\n" if rename $name, $aside;
    symlink $target, $name if $target ne '';
    $restored = 1;
  }
  return $restored;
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
  my $status = restore_watched($ticket) ? $ended->{status} || 1 : $ended->{status};
  if (!-d $folder) {
    print STDERR "capchain: revoked: The rights that allowed this command were taken back, so it was ended.\n";
  }
  elsif ($status != 0) {
    my ($note) = grep { $ended->{tail} =~ /$_->[0]/ } pairs_of($ticket, 'note');
    print STDERR "capchain: $note->[1]\n" if $note;
  }
  exit $status;
}

unless (caller) {
  # The command's variables come under other names, so that none of them acts on this process as it starts.
  %ENV = map { /^FOR_COMMAND_(.+)/s ? ($1, $ENV{$_}) : () } keys %ENV;
  my $file = shift @ARGV;
  my $ticket = read_ticket($file);
  unlink $file;    # It holds secret values.
  run($ticket, @ARGV);
}
1;
