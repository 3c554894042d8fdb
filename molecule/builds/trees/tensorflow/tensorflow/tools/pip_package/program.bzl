"""In place of sh_binary, for which Bazel would download rules."""

def _program(context):
    context.actions.expand_template(
        template = context.file.script,
        output = context.outputs.executable,
        substitutions = {},
        is_executable = True,
    )
    return [DefaultInfo(runfiles = context.runfiles(context.files.data))]

program = rule(
    implementation = _program,
    attrs = {"script": attr.label(allow_single_file = True), "data": attr.label_list()},
    executable = True,
)
