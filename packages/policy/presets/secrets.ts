/** Files that hold credentials, denied to every agent. */
export const SECRETS = `\
deny:
  - read,write file:/**/.env
  - rule: read,write file:/**/.env.*
    except: [file:/**/.env*.example, file:/**/.env*.sample, file:/**/.env*.template, file:/**/.env.dist,
      file:/**/.env.defaults, file:/**/.env.schema]
  - rule: read file:~/.ssh/**
    except: [file:~/.ssh, file:~/.ssh/*.pub, file:~/.ssh/known_hosts, file:~/.ssh/config]
  - write file:~/.ssh/**
  - read,write file:/**/id_rsa
  - read,write file:/**/id_ecdsa
  - read,write file:/**/id_ed25519
  - read,write file:~/.aws/**
  - read,write file:~/.azure/**
  - read,write file:~/.config/gcloud/**
  - read,write file:~/.kube/config
  - read,write file:~/.docker/config.json
  - read,write file:~/.gnupg/**
  - read,write file:~/.netrc
  - read,write file:~/.git-credentials
  - read,write file:~/.config/gh/hosts.yml
  - read,write file:~/.npmrc
  - read,write file:~/.pypirc
  - read,write file:~/.claude/.credentials.json
  - read,write file:~/.codex/auth.json
  - read,write file:~/.gemini/oauth_creds.json
  # Keychains, and the commands that print what is in them.
  - read,write file:~/Library/Keychains/**
  - read,write file:~/.local/share/keyrings/**
  - execute cmd:security find-g* # it takes the start of a subcommand's name too
  - execute cmd:security find-in*
  - execute cmd:security dump-k*
  - execute cmd:security export
  - execute cmd:security -i
  - execute cmd:secret-tool lookup
  - execute cmd:secret-tool search
  - execute cmd:git credential fill
  - execute cmd:git credential-* get
  - execute cmd:git-credential-* get
  - execute cmd:gh auth token
  - execute cmd:gh auth git-credential
  - execute cmd:gh auth status --show-token
  - execute cmd:gh auth status -t
  - read file:/proc/**/environ
`
