# Runs one command as its ticket says (see run/ticket.ts), and passes on its output with secret values masked.
# It is Perl, which starts in a millisecond where Node takes thirty, and it loads no module for the same reason.
package Launcher;
use strict;

my $TICKET_VERSION = 1;
my ($LOCK_SHARED, $LOCK_EXCLUSIVE) = (1, 2);

require(__FILE__ =~ s{[^/]*$}{$_}r) for qw(mounts.pl output.pl);

sub refuse {
  print STDERR "capchain: $_[0]\n";
  exit 126;
}

sub content_of {
  open(my $handle, '<:raw', $_[0]) or return '';
  local $/;
  return scalar <$handle>;
}

# Each key maps to the list of its values.
sub read_ticket {
  my @fields = split /\0/, content_of($_[0]), -1;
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

# Starts a process that outlives this one, and returns what it prints before the line "ready".
sub start_detached {
  my ($folder, @command) = @_;
  pipe(my $reader, my $writer) or refuse("no_sandbox: Cannot make a pipe: $!");
  my $child = fork // refuse("no_sandbox: Cannot start a process: $!");
  if ($child == 0) {
    exit 0 if fork;
    setpgrp;
    %ENV = ();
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

# The first process of the agent's namespaces. Its working folder tells it from another that got the same number.
sub init_process {
  my ($ticket, $folder) = @_;
  my $pid = content_of("$folder/init");
  return $pid if $pid && (readlink("/proc/$pid/cwd") // '') eq $folder;
  unlink map { "$folder/port-$_" } ports_in($folder);
  ($pid) = start_detached($folder, values_of($ticket, 'init')) =~ /"child-pid": *(\d+)/;
  open(my $record, '>', "$folder/init") or refuse("no_sandbox: Cannot write in $folder: $!");
  print $record $pid;
  return $pid;
}

sub ports_in {
  opendir(my $listing, $_[0]) or return;
  return map { /^port-(\d+)$/ } readdir $listing;
}

sub locked {
  my ($file, $kind) = @_;
  open(my $handle, '>>', $file) or refuse("no_sandbox: Cannot write $file: $!");
  flock $handle, $kind;
  return $handle;
}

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

# Sees to the agent's namespaces and their proxy, and returns their first process.
sub namespaces {
  my ($ticket, $folder) = @_;
  values_of($ticket, 'init') or return;
  if ($ENV{SANDBOX_RUNTIME}) {
    refuse("no_sandbox: The full sandbox cannot start inside the host's own.\n"
        . 'The person can turn that one off, or choose less: capchain init --host claude-code --sandbox partial');
  }
  # While this lock is held, the init process does not end for being idle.
  our $in_use = locked("$folder/in-use", $LOCK_SHARED);
  my $starting = locked("$folder/starting", $LOCK_EXCLUSIVE);
  my $pid = init_process($ticket, $folder);
  my @ports = grep { !-e "$folder/port-$_" } values_of($ticket, 'port');
  start_detached($folder, values_of($ticket, 'proxy'), $pid, @ports) if @ports;
  return $pid;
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
    exit Output::run(\@command, \@secrets)->{status} if @secrets;
    exec { $command[0] } @command or refuse("Cannot run $command[0]: $!");
  }

  # Revoking an agent removes this folder.
  -d $folder or refuse('revoked: The rights that allowed this command were taken back.');
  for my $path (values_of($ticket, 'expect')) {
    is_as_planned($path) or refuse("no_sandbox: $path changed after the command was checked. Run it again.");
  }
  move_scratch($ticket) if $ENV{SANDBOX_RUNTIME} && $ENV{TMPDIR} && values_of($ticket, 'grant');
  delete @ENV{ values_of($ticket, 'unset') };
  $ENV{ $_->[0] } = $_->[1] for pairs_of($ticket, 'set');
  my @grants = map { @$_ } grep { -e $_->[1] && !-l $_->[1] } pairs_of($ticket, 'grant');
  my $init = namespaces($ticket, $folder);
  my @enter = $init ? (values_of($ticket, 'enter'), '--target', $init, '--') : ();
  my ($gate, $open_gate) = $init ? Mounts::gate($init, pairs_of($ticket, 'mount')) : ([], sub { 1 });
  my @wrapped = (@enter, values_of($ticket, 'wrapper'), @$gate, @grants, '--', @command);
  my $on_start = sub {
    return if $open_gate->();
    print STDERR "capchain: no_sandbox: The files changed while the sandbox was being made. Run the command again.\n";
    kill 'KILL', -$$ or exit 126;
  };

  my $ended = Output::run(\@wrapped, \@secrets, { on_start => $on_start, is_revoked => sub { !-d $folder } });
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
  my $file = shift @ARGV;
  my $ticket = read_ticket($file);
  unlink $file;    # It holds secret values.
  run($ticket, @ARGV);
}
1;
