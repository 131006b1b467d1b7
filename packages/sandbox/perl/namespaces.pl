# The part of the launcher that joins an agent's namespaces (init.pl) and a plan's mounts (keeper.pl).
package Launcher;
use strict;

my ($LOCK_SHARED, $LOCK_EXCLUSIVE, $OR_FAIL) = (1, 2, 4);
my $EWOULDBLOCK = 11;

sub locked {
  my ($file, $kind) = @_;
  open(my $handle, '>>', $file) or refuse("no_sandbox: Cannot write $file: $!");
  flock $handle, $kind;
  return $handle;
}

# The first process of the agent's namespaces. Its working folder tells it from another that got the same number.
sub init_process {
  my ($folder) = @_;
  my $pid = Kernel::content_of("$folder/init");
  return $pid && (readlink("/proc/$pid/cwd") // '') eq $folder ? $pid : undef;
}

# A mount falls off a file that is replaced from outside, and moves with a folder that is renamed. Either changes the
# kernel's table, so kept mounts count only while that is, to the letter, the one that was checked against the plan.
sub kept_mounts {
  my ($file) = @_;
  my ($keeper, $table) = split /\n/, Kernel::content_of($file), 2;
  $table && open(my $record, '<:unix', $file) or return;
  my @namespaces = eval { Kernel::namespaces_of($keeper, qw(mnt user)) } or return;
  Kernel::content_of("/proc/$keeper/mountinfo") eq $table or return;
  !flock($record, $LOCK_SHARED | $OR_FAIL) && $! == $EWOULDBLOCK or return;
  utime undef, undef, $file;
  return @namespaces;
}

# Returns a function that turns a child process into the command, in its sandbox. What is not there yet is started.
sub joining {
  my ($ticket, $folder, @command) = @_;
  if ($ENV{SANDBOX_RUNTIME}) {
    refuse("no_sandbox: The full sandbox cannot start inside the host's own.\n"
        . 'The person can turn that one off, or choose less: capchain init --host claude-code --sandbox partial');
  }
  Kernel::learn(values_of($ticket, 'syscall'));
  # While this lock is held, the init process does not end for being idle.
  our $in_use = locked("$folder/in-use", $LOCK_SHARED);
  my $starting = locked("$folder/starting", $LOCK_EXCLUSIVE);
  my $init = init_process($folder) // load('starter.pl') && start_init($ticket, $folder);
  my @ports = grep { !-e "$folder/port-$_" } values_of($ticket, 'port');
  load('starter.pl') && start_detached($folder, values_of($ticket, 'proxy'), $init, @ports) if @ports;
  my $record = "$folder/mounts-$ticket->{name}[0]";
  my @mounts = kept_mounts($record);
  if (!@mounts) {
    load('starter.pl') && start_keeper($ticket, $folder, $record, $init);
    @mounts = kept_mounts($record) or refuse('no_sandbox: The files changed while the sandbox was being made. Run the command again.');
  }
  # This process keeps its own mounts and number, and its children are born among the agent's processes. No command can
  # look into one that stays in this user namespace.
  eval { Kernel::join_all(Kernel::agent_namespaces($init)); 1 } or refuse("no_sandbox: $@" =~ s/\n//r);

  # A program can reach the file of the one that started it, through /proc/self/exe, and its owner could change that.
  # So where Perl is this user's own, the command is started by a program from the sandbox's mounts.
  unshift @command, values_of($ticket, 'through') if -o $^X;
  my ($cwd) = values_of($ticket, 'cwd');
  return sub {
    Kernel::join_all(@mounts);
    Kernel::give_up_privileges();
    chdir($ENV{PWD} = $cwd) or die "Cannot enter $cwd: $!\n";
    Output::become(@command);
  };
}

1;
