# The part of the launcher that undoes what no mount can stop: a protected file that is made, or a symlink that is replaced.
package Launcher;
use strict;

# Enters a folder, and returns whether it got there by no symlink. What is done in it then cannot be led elsewhere.
sub enter_exactly { chdir $_[0] && (readlink('/proc/self/cwd') // $_[0]) eq $_[0] }

sub restore {
  my ($path, $target) = @_;
  my ($folder, $name) = $path =~ m{^(.*)/([^/]+)\z}s;
  # Where a symlink leads to it, that link is what must go.
  until (enter_exactly($folder || '/')) {
    ($folder, $name) = $folder =~ m{^(.*)/([^/]+)\z}s or return;
    $target = '';
  }
  # The command may have taken away the right to change the folder.
  chmod((stat '.')[2] & 07777 | 0200, '.') if !-w '.';
  my $aside = "$name.refused-" . time . "-$$";
  print STDERR "capchain: protected: No agent may write $path. It is now in $folder/$aside.\n" if rename $name, $aside;
  symlink $target, $name if $target ne '';
}

1;
