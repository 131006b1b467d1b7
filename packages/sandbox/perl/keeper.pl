# Has bubblewrap make one plan's mounts, and then keeps them, so that later commands with that plan only join them.
# It is not among the agent's processes, so no command can see or signal it.
#
# bubblewrap mounts by path, and a running command may swap a folder for a symlink at that very moment. So nothing is kept
# unless the kernel's own table shows that every mount is where it was planned, and of what was planned.
use strict;

require(__FILE__ =~ s{[^/]*$}{kernel.pl}r);

my $SETUP_POLL_SECONDS = 0.0003;
my $MOST_SETUP_SECONDS = 30;
my $POLL_SECONDS = 0.5;
my $IDLE_SECONDS = 120;
my $LOCK_EXCLUSIVE = 2;
my $CHANGED = "The files changed while it was being made. Run the command again.\n";

sub mounts_in {
  return map {
    my (undef, undef, $device, $root, $point, $options) = split / /, $_, 7;
    s/\\([0-7]{3})/chr oct $1/ge for $root, $point;
    +{ source => "$device:" . $root =~ s{/$}{}r, point => $point =~ s{/$}{}r, is_read_only => scalar $options =~ /^ro/ };
  } split /\n/, $_[0];
}

# `$outside` maps each mount point out here to its sources. Returns the sources that a mount of this path could have.
sub sources_of {
  my ($outside, $path) = @_;
  my @sources;
  for (my $point = $path;; $point =~ s{/[^/]*$}{}) {
    push @sources, map { $_ . substr $path, length $point } @{ $outside->{$point} // [] };
    return @sources if $point eq '';
  }
}

# Each planned mount is a kind and a path. `write` and `read` show the path itself, and `cover` anything else.
sub are_as_planned {
  my ($outside, $inside, @planned) = @_;
  my %unmatched;
  push @{ $unmatched{ $_->{point} } }, $_ for @$inside;
  for (@planned) {
    my ($kind, $path) = ($_->[0], $_->[1] =~ s{/$}{}r);
    my %is_own = map { $_ => 1 } sources_of($outside, $path);
    my $mounts = $unmatched{$path} // [];
    my ($found) = grep {
      my $mount = $mounts->[$_];
      $kind eq 'cover' ? !$is_own{ $mount->{source} } : $is_own{ $mount->{source} } && ($kind eq 'write' || $mount->{is_read_only});
    } 0 .. $#$mounts;
    defined $found or return 0;
    splice @$mounts, $found, 1;
  }
  return 1;
}

# Returns the process that has the mounts, and a handle that holds it back. It never runs a program: `/` is none.
sub start_bubblewrap {
  my ($errors, @wrapper) = @_;
  local $^F = 255;    # Keeps the pipes open across `exec`.
  pipe(my $info, my $info_end) && pipe(my $block_end, my $block) or die "Cannot make a pipe: $!\n";
  if ((fork // die "Cannot start a process: $!\n") == 0) {
    close $block;
    open($_, '>&', $errors) for \*STDOUT, \*STDERR;
    exec { $wrapper[0] } @wrapper, '--info-fd', fileno $info_end, '--block-fd', fileno $block_end, '--', '/';
    die "Cannot run $wrapper[0]: $!\n";
  }
  close $_ for $info_end, $block_end, $errors;
  local $/ = '}';
  return ((<$info> // '') =~ /"child-pid": *(\d+)/ ? $1 : undef, $block);
}

# It gives up its capabilities after its last mount. Returns nothing if it fails.
sub finished_table {
  my ($pid) = @_;
  for (my $deadline = time + $MOST_SETUP_SECONDS; time < $deadline; select undef, undef, undef, $SETUP_POLL_SECONDS) {
    my $status = Kernel::content_of("/proc/$pid/status") or return;
    return Kernel::content_of("/proc/$pid/mountinfo") if $status =~ /^CapEff:\s*0+$/m;
  }
  die "bubblewrap took too long.\n";
}

# Leaves this process in the new mounts, and returns their table.
sub make_mounts {
  my ($init, $planned, @wrapper) = @_;
  Kernel::join_all(Kernel::agent_namespaces($init), Kernel::namespaces_of($init, 'mnt'));
  # From here on, /proc is the agent's.
  my %outside;
  push @{ $outside{ $_->{point} } }, $_->{source} for mounts_in(Kernel::content_of('/proc/1/mountinfo'));
  pipe(my $errors, my $errors_end) or die "Cannot make a pipe: $!\n";
  my ($pid, $block) = start_bubblewrap($errors_end, @wrapper);
  my $table = $pid && finished_table($pid);
  if (!$table) {
    close $block;
    die join('', <$errors>) || $CHANGED;
  }
  are_as_planned(\%outside, [ mounts_in($table) ], @$planned) or die $CHANGED;
  Kernel::join_all(Kernel::namespaces_of($pid, qw(mnt user)));
  close $block;
  wait;
  return $table;
}

my ($file, $init, $setns, $prctl, $count, @rest) = @ARGV;
$0 = 'capchain sandbox mounts';
Kernel::learn($setns, $prctl);
my @planned = map { [ splice @rest, 0, 2 ] } 1 .. $count;

# The lock shows that the process named in the record is still this one.
open(my $record, '>', $file) or die "Cannot write $file: $!\n";
flock $record, $LOCK_EXCLUSIVE;
open(my $nowhere, '>', '/dev/null');
syswrite $record, "$$\n" . make_mounts($init, \@planned, @rest);
syswrite STDOUT, "ready\n";
open($_, '>&', $nowhere) for \*STDOUT, \*STDERR;

# Each command touches the record, and revoking the agent removes it. Running commands do not need this process.
while (my ($links, $used) = (stat $record)[ 3, 9 ]) {
  last if !$links || abs(time - $used) > $IDLE_SECONDS;
  select undef, undef, undef, $POLL_SECONDS;
}
