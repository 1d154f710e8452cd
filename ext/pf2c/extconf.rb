# frozen_string_literal: true

require_relative "../../lib/pf2c/boot/platform"

unless Pf2c.supported?
  puts "pf2c: the engine needs CRuby on Linux, so it is left out here."
  # RubyGems runs make whatever happens. No rule has a command, so any make will do.
  File.write("Makefile", "all:\nclean:\ninstall:\n")
  return
end

require "mkmf"

def need(name, header:, libraries:, function:, packages:)
  return if have_header(header) && libraries.any? { |library| have_library(library, function, header) }

  abort "pf2c needs #{name}. Install #{packages[0]} (Debian, Ubuntu) or #{packages[1]} (Fedora), " \
        "or say where it is with --with-opt-dir=PREFIX."
end

abort "pf2c needs CRuby 3.3 or later." unless have_func("rb_profile_thread_frames", "ruby/debug.h")

need "msgpack-c", header: "msgpack.h", libraries: %w[msgpack-c msgpackc], function: "msgpack_version",
                  packages: %w[libmsgpack-dev msgpack-devel]
need "libyaml", header: "yaml.h", libraries: %w[yaml], function: "yaml_get_version_string",
                packages: %w[libyaml-dev libyaml-devel]
need "zlib", header: "zlib.h", libraries: %w[z], function: "zlibVersion", packages: %w[zlib1g-dev zlib-devel]
have_library("rt")
have_library("pthread")
have_library("dl")

# Only the headers are needed here: the library is loaded when a recording starts.
unless with_config("libdw", true) && have_header("elfutils/libdwfl.h") && have_header("elfutils/libdwelf.h")
  $defs << "-DPF2C_WITHOUT_LIBDW"
  message "pf2c: without libdw (libdw-dev, elfutils-devel), only exported C functions will have names.\n"
end

$CPPFLAGS << " -D_GNU_SOURCE"
append_cflags %w[-std=gnu11 -fvisibility=hidden]
append_cflags "-Werror" if ENV["PF2C_STRICT_BUILD"] == "1"
# Lazy binding would run the dynamic linker inside a signal handler.
append_ldflags "-Wl,-z,now"
# Other libraries' import tables may point into the engine, so it must never be unloaded.
append_ldflags "-Wl,-z,nodelete"

$srcs = Dir.glob("**/*.c", base: __dir__)
$objs = $srcs.map { _1.sub(/c\z/, "o") }
$cleanfiles << "$(OBJS)"
FileUtils.mkdir_p($objs.map { File.dirname(_1) })
create_makefile("pf2c/pf2c")
File.write("Makefile", "\n$(OBJS): $(wildcard $(srcdir)/*/*.h $(srcdir)/*/*/*.h)\n", mode: "a")
