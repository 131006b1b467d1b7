# bubblewrap mounts by path, and a running command may swap a folder for a symlink at that very moment. So a new command
# is held until the kernel's own table shows that every mount is where it was planned, and of what was planned.
package Mounts;
use strict;

my $POLL_SECONDS = 0.0003;
my $MOST_SECONDS = 30;
my $CHUNK_BYTES = 1 << 14;

sub text_of {
  open(my $handle, '<:unix', $_[0]) or return '';
  my $text = '';
  1 while sysread $handle, $text, $CHUNK_BYTES, length $text;
  return $text;
}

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

# Returns bubblewrap's options, and a function to call once it is started, which lets the command go on or ends it.
sub gate {
  my ($init, @planned) = @_;
  local $^F = 255;    # Keeps the pipes open across `exec`.
  pipe(my $info, my $info_end) && pipe(my $block_end, my $block) or die "capchain: Cannot make a pipe: $!\n";
  # bubblewrap keeps the writing end too, or it would go on when this process died.
  my @options = ('--info-fd', fileno $info_end, '--block-fd', fileno $block_end);

  my $open = sub {
    close $_ for $info_end, $block_end;
    my %outside;
    push @{ $outside{ $_->{point} } }, $_->{source} for mounts_in(text_of("/proc/$init/mountinfo"));
    # With no process, bubblewrap has failed, and says why.
    my ($pid) = do { local $/ = '}'; (<$info> // '') =~ /"child-pid": *(\d+)/ } or return 1;
    my $process = "/proc/$init/root/proc/$pid";
    # It gives up its capabilities after its last mount.
    for (my $deadline = time + $MOST_SECONDS; time < $deadline; select undef, undef, undef, $POLL_SECONDS) {
      my $status = text_of("$process/status") or return !-e $process && -e "/proc/$init/root/proc/1";
      next if $status !~ /^CapEff:\s*0+$/m;
      my $table = text_of("$process/mountinfo");
      return are_as_planned(\%outside, [ mounts_in($table) ], @planned) && syswrite $block, '1' if $table;
    }
    return 0;
  };
  return (\@options, $open);
}

1;
