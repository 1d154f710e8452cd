# frozen_string_literal: true

require "fileutils"
require "open3"
require "tmpdir"

# An ordinary user with an empty home directory, who has the gem or the repository and nothing else of the checkout.
class Stranger
  CHECKOUT = File.expand_path("../..", __dir__)
  NOBODY = 65_534
  # Root's own Rubies may be under /root, so the right to read stays, in access(2) too. The right to write does not.
  DROP_ROOT = %W[setpriv --reuid=#{NOBODY} --regid=#{NOBODY} --clear-groups --inh-caps=+dac_read_search
                 --ambient-caps=+dac_read_search --securebits=+no_setuid_fixup].freeze

  attr_reader :home, :env

  def initialize(env = {})
    @home = File.realpath(Dir.mktmpdir("pf2c-user"))
    File.chown(NOBODY, NOBODY, home) if Process.euid.zero?
    @env = { "HOME" => home, "PATH" => ENV.fetch("PATH"), "LC_ALL" => "C.UTF-8", "GEM_HOME" => path("gems"),
             "GEM_PATH" => [path("gems"), *Gem.path].join(":"), **env }
  end

  def path(*) = File.join(home, *)

  def leave = FileUtils.remove_entry(home)

  def try(*) = Open3.capture3(*command(*), chdir: home, unsetenv_others: true)

  def run(*words)
    output, errors, status = try(*words)
    status.success? ? output : raise("#{words.join(" ")}: #{status}\n#{output}#{errors}")
  end

  def start(*, &) = Open3.popen3(*command(*), chdir: home, unsetenv_others: true, &)

  # Each way of installing gives the words that run Ruby with the gem, and those that run its command.
  def install_gem(*build_flags)
    run(*gem, "-C", CHECKOUT, "build", "pf2c.gemspec", "--output", path("pf2c.gem"))
    run(*gem, "install", "--local", "--ignore-dependencies", "--no-document", "--install-dir", path("gems"), "pf2c.gem",
        "--", *build_flags)
    [[RbConfig.ruby], [RbConfig.ruby, path("gems/bin/pf2c")]]
  end

  # The repository holds the checkout as it is now, less what Git ignores.
  def install_from_git
    git = ["git", "--git-dir=#{path("pf2c.git")}", "--work-tree=#{CHECKOUT}"]
    run "git", "init", "--bare", "pf2c.git"
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--message=Snapshot")
    File.write(path("Gemfile"), %(gem "pf2c", git: "file://#{path("pf2c.git")}"\n))
    # The build from the gem has the default flags. This one is twice as quick.
    run(*bundle, "config", "set", "--local", "build.pf2c", "--with-cflags='-fPIC -O0'")
    run(*bundle, "install")
    [[*bundle, "exec", RbConfig.ruby], [*bundle, "exec", "pf2c"]]
  end

  private

  def command(*) = [@env, *(DROP_ROOT if Process.euid.zero?), *]

  def gem = [RbConfig.ruby, "-rrubygems/gem_runner", "-e", "Gem::GemRunner.new.run(ARGV)", "--"]

  def bundle = [RbConfig.ruby, Gem.bin_path("bundler", "bundle")]
end
