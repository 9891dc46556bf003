# SPDX-License-Identifier: MIT
# Usage: awk -v prefix=PATH -f split.awk PTX
# A module from nvcc as one for each kernel, with the declarations that come before it.
/^(\.[a-z]+ +)?\.entry/ { file = prefix (++count) ".ptx"; printf "%s", shared >file }
/^[ \t]*(\/\/|\.loc|$)/ { next }
file { print >file }
!file { shared = shared $0 "\n" }
file && /^}/ { close(file); file = "" }
